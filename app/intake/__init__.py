"""Reading HR's files into people and their photos, for `dprime import` and the console alike."""
