// Lists a folder that has just been opened.
#pragma once

void folder_each_name(int folder, void (*visit)(int folder, const char *name, void *context),
                      void *context);
