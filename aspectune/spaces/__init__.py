"""What to search: the sweep file, its dimensions, the default spaces and the recipes."""
