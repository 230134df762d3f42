core_sources += files('readers.c')
subdir('arrays')
subdir('tf2')
