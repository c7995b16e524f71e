"""Which config to try next, and when to stop one."""
