foreach name : ['planted_faults', 'why', 'deep_graph', 'follow', 'examples', 'output', 'settings', 'damage', 'diff',
                'audit', 'model_files', 'model_damage', 'buried', 'archives', 'pytorch_files', 'training_folders',
                'traces', 'ranks', 'diff_conclusion', 'diff_align', 'diff_traces',
                'views', 'map', 'heatmap', 'layers', 'all_clear', 'blame', 'propagation', 'records', 'launch']
  test('commands ' + name, find_program('python3'),
    args: ['-m', 'unittest', 'test_' + name],
    workdir: meson.current_source_dir(),
    env: command_env,
    depends: tensordbg,
    suite: name == 'follow' ? ['commands', 'threads'] : 'commands',
    timeout: 180,
  )
endforeach
