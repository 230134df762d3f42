core_sources += files(
  'job_identity.c',
  'keeper.c',
  'process_tree.c',
  'recorder_files.c',
  'recording.c',
  'trace_folder.c',
)
