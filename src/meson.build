includes = include_directories('.')

subdir('core')
subdir('format')
subdir('ui')
