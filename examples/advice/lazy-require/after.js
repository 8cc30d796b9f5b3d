const { primes } = require('./primes');

setTimeout(function quote() {
  console.log(primes.length);
});
