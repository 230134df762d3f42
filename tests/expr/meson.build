foreach name : ['language', 'streaming', 'conditions']
  test('expr ' + name, executable('test_expr_' + name, 'test_' + name + '.c', 'fixture.c', dependencies: support),
    timeout: 120,
  )
endforeach
