# Each test_NAME.py runs in the Python that TENSORDBG_PYTHON names, which has the frameworks, and is skipped without one.
foreach name : ['summary', 'pytorch_faults', 'pytorch_healthy', 'pytorch_trace', 'pytorch_jobs', 'pytorch_diff',
                'pytorch_quick', 'pytorch_device', 'cuda_meter', 'many_ranks', 'jax', 'debug', 'debug_screen']
  test('recorder ' + name, find_program('python3'),
    args: [files('run.py'), recorder_library, name],
    env: command_env,
    depends: tensordbg,
    suite: 'recorder',
    timeout: 900,
  )
endforeach

test('recorder kernels', executable('test_recorder_kernels', 'test_kernels.c', recorder_sources, dependencies: support),
  suite: 'unit',
)
