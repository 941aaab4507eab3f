/** An API server that says what a test tells it to, for failures that a real one cannot be made to show on demand. */
import { once } from 'node:events';
import { createServer } from 'node:https';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { ApiClient } from '../../src/live/client.js';
import { yaml } from './manifests.js';
import { newCa, tlsFiles } from './pki.js';
import { scratch } from './process.js';

const files = await tlsFiles(await newCa());

/** `handle` gets each call, which is also added to `calls`. The server and its client end with the test. */
export async function mockApi(t, handle, { retries = 0, user = { tokenFile: 'token' } } = {}) {
  const calls = [];
  const server = createServer({ cert: files['tls.crt'], key: files['tls.key'] }, async (request, response) => {
    const url = new URL(request.url, 'https://127.0.0.1');
    const body = await text(request).catch(() => '');
    const call = {
      at: Date.now(),
      method: request.method,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      token: request.headers.authorization?.replace('Bearer ', ''),
      body: body && JSON.parse(body),
      response,
      send: (value, status = 200, headers = {}) => void response.writeHead(status, headers).end(JSON.stringify(value)),
      fail: (status, headers = {}) => call.send({ kind: 'Status', message: 'refused' }, status, headers),
    };
    calls.push(call);
    handle(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cluster = { server: `https://127.0.0.1:${server.address().port}`, 'certificate-authority': 'ca.crt' };
  const folder = scratch({
    'ca.crt': files['ca.crt'],
    token: 'first',
    config: yaml({
      'current-context': 'mock',
      contexts: [{ name: 'mock', context: { cluster: 'mock', user: 'mock', namespace: 'landfall' } }],
      clusters: [{ name: 'mock', cluster }],
      users: [{ name: 'mock', user }],
    }),
  });
  const client = new ApiClient({ kubeconfig: path.join(folder, 'config') }, { retries });
  t.teardown(() => {
    client.close();
    server.close().closeAllConnections();
  });
  return { client, calls, tokenFile: path.join(folder, 'token') };
}

/** A logger that keeps its lines. */
export function memoryLog() {
  const lines = [];
  const at = (level) => (fields, message) => void lines.push({ level, message: message ?? fields });
  const warnings = () => lines.filter(({ level }) => level === 'warn').map(({ message }) => message);
  return { info: at('info'), warn: at('warn'), warnings };
}
