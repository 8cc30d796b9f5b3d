// A module that is loaded on first use
setTimeout(function quote() {
  const { primes } = require('./primes');
  exports.result = primes.length;
});
