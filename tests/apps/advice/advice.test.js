'use strict';
const { testPairs } = require('../../support/advice-pairs');

testPairs(__dirname);
