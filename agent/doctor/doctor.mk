# The doctor counts calls to this function, so it must keep its name in a stripped executable.
LDLIBS += -Wl,--export-dynamic-symbol=trial_call
