#!/bin/sh
# Starts the real `claude` with acc's channel. With ACC_BYPASS=1 it starts it unchanged.
acc_bootstrap=/path/to/acc-bootstrap

# Another wrapper on PATH may start `claude` by name, and so come back here.
ACC_SHIM_DEPTH=x${ACC_SHIM_DEPTH-}
export ACC_SHIM_DEPTH

acc_rest=$PATH:
while [ -n "$acc_rest" ] && [ ${#ACC_SHIM_DEPTH} -le 16 ]; do
    acc_directory=${acc_rest%%:*}
    acc_rest=${acc_rest#*:}
    acc_client=${acc_directory:-.}/claude
    # shellcheck disable=SC3013 # Every sh has -ef, and POSIX has had it since 2024.
    if [ -f "$acc_client" ] && [ -x "$acc_client" ] && ! [ "$acc_client" -ef "$0" ]; then
        # There is no way back from an exec, so first see that acc can start a program at all.
        if [ "${ACC_BYPASS-}" != 1 ] &&
            [ "$({ "$acc_bootstrap" /bin/sh -c 'echo ready'; } </dev/null 2>/dev/null)" = ready ]; then
            exec "$acc_bootstrap" "$acc_client" "$@"
        fi
        exec "$acc_client" "$@"
    fi
done
echo 'claude: command not found (PATH has only shims by that name)' >&2
exit 127
