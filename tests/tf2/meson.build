tf2_dumps = static_library('tf2_dumps', 'dumps.c', dependencies: support)
foreach name : ['reading', 'damage', 'steps', 'repeats', 'walk']
  test('tf2 ' + name,
    executable('test_tf2_' + name, 'test_' + name + '.c', link_with: tf2_dumps, dependencies: support),
    suite: name == 'walk' ? 'threads' : [],
  )
endforeach

test('tf2 follow', find_program('python3'), args: [files('follow_test.py'), tensordbg], timeout: 120)
