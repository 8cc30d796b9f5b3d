// Keeps the loop busy in three functions, for as many seconds as its second argument says, and
// prints the share of that time which each of them took.
'use strict';
const { choose, print } = require('./timing');

const times = { first: 0, second: 0, third: 0 };
const cell = new Int32Array(new SharedArrayBuffer(4));

function compute(ms) {
  const end = performance.now() + ms;
  while (performance.now() < end) for (let i = 0; i < 2000; i++);
}

const wait = (ms) => Atomics.wait(cell, 0, 0, ms);

function first(work, ms) {
  times.first -= performance.now();
  work(ms);
  times.first += performance.now();
}

function second(work, ms) {
  times.second -= performance.now();
  work(ms);
  times.second += performance.now();
}

function third(work, ms) {
  times.third -= performance.now();
  work(ms);
  times.third += performance.now();
}

const afterRest = (ms) => (next) => setTimeout(next, ms);

const repeat = (schedule, step) => (seconds) => {
  let turn = 0;
  schedule(function next() {
    step(turn++);
    const all = times.first + times.second + times.third;
    if (all < seconds * 1000) schedule(next);
    else print(Object.fromEntries(Object.entries(times).map(([name, time]) => [name, time / all])));
  });
};

choose({
  // Many short spans, some of a few ticks, and a few stalls.
  mixed: repeat(setImmediate, (turn) =>
    turn % 200 === 199 ? third(compute, 120) : turn % 25 === 24 ? second(compute, 14) : first(compute, 1),
  ),
  // The same two steps in each span, with a rest between spans.
  resting: repeat(afterRest(5), () => {
    first(compute, 2);
    second(compute, 4);
  }),
  // Each stall begins with other code than it ends with.
  heads: repeat(setImmediate, () => {
    first(compute, 12);
    second(compute, 18);
    third(compute, 40);
  }),
  // Work whose period is a multiple of the kernel's tick, and of the watchdog's.
  periodic: repeat(setImmediate, () => {
    const phase = performance.now() % 20;
    (phase < 8 ? first : phase < 12 ? second : third)(compute, 0.2);
  }),
  sleeping: repeat(setImmediate, (turn) => (turn % 2 ? first(compute, 3) : second(wait, 2))),
});
