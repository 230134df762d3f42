foreach name : ['base', 'locate', 'kernels', 'statistics', 'numbers', 'views', 'sources', 'layouts', 'cpu', 'links', 'jobs', 'sharing',
                'checked_bytes']
  test('unit ' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: name == 'links' ? [support, ui] : [support, format]),
    suite: name in ['statistics', 'jobs', 'sharing'] ? ['unit', 'threads'] : 'unit',
    timeout: 120,
  )
endforeach
