array_files = static_library('array_files', 'files.c', dependencies: support)
foreach name : ['numpy', 'safetensors', 'torch', 'folders', 'npy_write']
  test('arrays ' + name,
    executable('test_arrays_' + name, 'test_' + name + '.c', link_with: array_files, dependencies: support),
  )
endforeach
