#pragma once

// Under sudo, gives a new file to the user who typed the command.
void invoker_give(int fd);
