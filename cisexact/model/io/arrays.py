from cisexact.model.importers.arrays import from_arrays as from_arrays
