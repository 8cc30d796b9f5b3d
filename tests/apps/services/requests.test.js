// A small slice of `./dev requests`.
'use strict';
const assert = require('node:assert/strict');
const { before, test } = require('node:test');
const { APPS, compile, isWrong, plant } = require('./planted');

before(compile);

for (const [app, { plants }] of Object.entries(APPS)) {
  test(`${app}: under load, each kind of stall names its request, and none names another`, async () => {
    const results = [];
    const isNamed = (name) => results.some((result) => result.name === name && result.named === result.expected);
    const unnamed = () => Object.keys(plants).filter((name) => !isNamed(name));
    // On a crowded machine the sampler can be too late for several stalls in a row.
    for (let round = 0; round < 4 && unnamed().length > 0; round++) results.push(...(await plant(app, 3 * Object.keys(plants).length)));
    assert.deepEqual(results.filter(isWrong), []);
    assert.deepEqual(unnamed(), []);
  });
}
