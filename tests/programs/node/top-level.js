'use strict';
const { block, print } = require('./timing');

print({ blocked: block(300) });
setTimeout(() => {}, 30);
