// The floor for start-up: downloads the fleet's lists a page at a time, and parses them. Arguments: URL, CA file.
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { json } from 'node:stream/consumers';

const [server, caFile] = process.argv.slice(2);
const agent = new https.Agent({ keepAlive: true, ca: readFileSync(caFile) });
const get = (url) => new Promise((resolve, reject) => https.get(url, { agent }, resolve).on('error', reject));

async function count(list) {
  let [items, next] = [0, ''];
  do {
    const page = await json(await get(`${server}/${list}?limit=500${next && `&continue=${next}`}`));
    items += page.items.length;
    next = page.metadata.continue;
  } while (next);
  return items;
}

const apps = ['daemonsets', 'deployments', 'replicasets'].map((resource) => `apis/apps/v1/${resource}`);
const counts = await Promise.all(['api/v1/nodes', 'api/v1/pods', ...apps].map(count));
if (counts.includes(0)) throw new Error('a list was empty');
agent.destroy();
