/* The LZF filter, which h5py has built in and libhdf5 lacks. */
#pragma once

/* Call it in the child, once the library is open. */
void td_hdf5_register_lzf(void);
