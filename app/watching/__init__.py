"""The work behind `dprime watch` and `dprime serve --site`."""
