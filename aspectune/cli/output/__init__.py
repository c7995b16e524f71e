"""Results as text on stdout. These files import the result types for checking only, as their modules are slow."""
