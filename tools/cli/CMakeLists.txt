target_sources(uvscope PRIVATE completion.c completion_bash.c completion_fish.c completion_zsh.c
                               manual.c)
