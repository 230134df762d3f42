includes = include_directories('.')

subdir('core')
