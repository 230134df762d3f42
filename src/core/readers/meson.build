core_sources += files('readers.c')
subdir('arrays')
