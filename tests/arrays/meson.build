foreach name : ['numpy', 'safetensors', 'torch', 'folders', 'npy_write']
  test('arrays ' + name, executable('test_arrays_' + name, 'test_' + name + '.c', 'files.c', dependencies: support))
endforeach
