#!/bin/sh
# Writes keys for as long as a command runs, and prints how each write ended. $ETCDCTL reaches all members.
# As any client must, it tries once more when a member goes away in the middle of a request.
put() { $ETCDCTL --command-timeout=5s put "key$1" "$1" >/dev/null 2>&1; }

done=/run/lab/writer.done
(
    n=0
    until [ -e $done ]; do
        n=$((n + 1))
        if put $n || put $n; then echo "write $(date +%s.%N) ok"; else echo "write $(date +%s.%N) failed"; fi
        sleep 0.1
    done >/run/lab/writes
) &
"$@"
status=$?
touch $done
wait
cat /run/lab/writes
exit $status
