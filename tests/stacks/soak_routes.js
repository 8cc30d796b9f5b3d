// Which of the soak's scripts serve requests, and the first segment of the route that each serves.
"use strict";
const FIRST_SERVED = 1e6;
const WORDS = ["apple", "berry", "cherry", "damson", "elder", "fig", "grape"];

module.exports = { FIRST_SERVED, wordOf: (script) => WORDS[script % WORDS.length] };
