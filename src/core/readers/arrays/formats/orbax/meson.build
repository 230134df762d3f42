core_sources += files(
  'ocdbt.c',
  'orbax.c',
  'store.c',
  'zarr.c',
  'zarr_chunks.c',
  'zarr_metadata.c',
)
