const { primes } = require('./primes');

setTimeout(function quote() {
  exports.result = primes.length;
});
