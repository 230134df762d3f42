tmux = find_program('tmux', required: get_option('tests'))
foreach name : tmux.found() ? ['manners', 'views', 'screens', 'overview', 'prompt', 'saved_again'] : []
  test('terminal_' + name, find_program('python3'),
    args: ['-B', files('test_' + name + '.py'), tensordbg],
    suite: name == 'manners' ? ['terminal', 'threads'] : 'terminal',
    timeout: 900,
  )
endforeach
