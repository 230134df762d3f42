# Each target is a test that replays its seeds and past findings. scripts/fuzz links them with libFuzzer instead.
fs = import('fs')
fuzz_support = static_library('fuzz_support', 'fuzz.c', get_option('libfuzzer') ? [] : 'replay.c',
  dependencies: [support, format],
)

model_files = ['gguf', 'flax', 'onnx', 'hdf5', 'saved_model', 'text_graph']

foreach name : model_files + ['checkpoint', 'orbax'] + ['wire', 'records', 'file_names', 'npy', 'safetensors', 'pickle',
                                                        'distributed', 'trace', 'commands', 'expressions']
  target = executable('fuzz_' + name, name in model_files ? 'model_file.c' : name + '.c',
    link_with: fuzz_support,
    link_args: get_option('libfuzzer') ? '-fsanitize=fuzzer' : [],
    dependencies: [support, name == 'commands' ? ui : format],
  )
  inputs = []
  foreach kind : ['seeds', 'findings']
    if fs.is_dir(kind / name)
      inputs += meson.current_source_dir() / kind / name
    endif
  endforeach
  if not get_option('libfuzzer')
    test('fuzz ' + name, target, args: inputs)
  endif
endforeach
