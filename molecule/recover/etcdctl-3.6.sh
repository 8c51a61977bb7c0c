#!/bin/sh
# The lab's etcdctl without `snapshot restore`, as in etcd 3.6: the word is passed on as one that it does not know.
if [ "$1 $2" = "snapshot restore" ]; then
    shift 2
    set -- snapshot unknown "$@"
fi
exec "$LAB_ETCD_BIN/etcdctl" "$@"
