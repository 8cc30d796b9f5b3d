// A module that is loaded on first use
setTimeout(function quote() {
  const { primes } = require('./primes');
  console.log(primes.length);
});
