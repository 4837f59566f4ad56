"""Models are made from what other programs hold: arrays, tables and Gymnasium environments."""
