core_sources += files('arrays.c', 'npy_write.c')
