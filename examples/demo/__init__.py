"""A real etcd cluster on loopback, broken in three ways. `make demo` runs it."""
