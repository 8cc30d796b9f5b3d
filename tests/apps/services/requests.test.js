// A small slice of `./dev requests`.
'use strict';
const assert = require('node:assert/strict');
const { before, test } = require('node:test');
const { APPS, compile, isWrong, plant } = require('./planted');

before(compile);

for (const [app, { plants }] of Object.entries(APPS)) {
  test(`${app}: under load, each kind of stall names its request, and none names another`, async () => {
    const results = await plant(app, 4 * Object.keys(plants).length);
    assert.deepEqual(results.filter(isWrong), []);
    const isNamed = (name) => results.some((result) => result.name === name && result.named === result.expected);
    assert.deepEqual(Object.keys(plants).filter((name) => !isNamed(name)), []);
  });
}
