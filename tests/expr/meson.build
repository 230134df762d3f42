expr_fixture = static_library('expr_fixture', 'fixture.c', dependencies: support)
foreach name : ['language', 'streaming', 'conditions']
  test('expr ' + name,
    executable('test_expr_' + name, 'test_' + name + '.c', link_with: expr_fixture, dependencies: support),
    timeout: 120,
  )
endforeach
