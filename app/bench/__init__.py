"""The measurements behind `dprime bench`."""
