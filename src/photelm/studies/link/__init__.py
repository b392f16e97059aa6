"""OAM modes through turbulence."""
