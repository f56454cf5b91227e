[ -t 1 ] && sqlbus machine
