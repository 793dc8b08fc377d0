/* Reading h5py's lzf compression, where liblzf was found. */
#ifndef IO_HDF5_LZF_H
#define IO_HDF5_LZF_H

void hdf5_offer_lzf(void);

#endif
