// An HTTP server whose native code leaks: each request copies a session with strdup and never frees
// the copy that it replaces, after checking that this is intact.
//
// Usage: node leaking_server.mjs PORT
import assert from 'node:assert';
import ffi from 'node:ffi';
import http from 'node:http';

const SESSION_COUNT = 1024;
const {strdup} = ffi.dlopen(null, {strdup: {arguments: ['string'], return: 'pointer'}}).functions;
const sessionAddresses = new Array(SESSION_COUNT);
const formatSession = (number) => `${number};`.repeat(500);
let requestCount = 0;

http.createServer((request, response) => {
  const number = requestCount++;
  const slot = number % SESSION_COUNT;
  if (number >= SESSION_COUNT) {
    assert.equal(ffi.toString(sessionAddresses[slot]), formatSession(number - SESSION_COUNT));
  }
  sessionAddresses[slot] = strdup(formatSession(number));
  response.end(`${number}\n`);
}).listen(Number(process.argv[2]), '127.0.0.1');

process.on('SIGTERM', () => process.exit(0));
