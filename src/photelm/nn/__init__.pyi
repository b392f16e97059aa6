from .layer import OpticalLayer as OpticalLayer
