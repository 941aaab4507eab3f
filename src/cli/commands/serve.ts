import { once } from 'node:events';
import { pino } from 'pino';
import { loadConfig } from '../../settings/config.js';
import { InputError } from '../../io/read.js';
import { isInPod } from '../../live/pod.js';
import { keepHeapSmall } from '../../webhook/garbage.js';
import { startWebhook, type WebhookOptions } from '../../webhook/webhook.js';
import { sampleRequest } from '../sample-request.js';

export interface ServeFlags extends Omit<WebhookOptions, 'host' | 'shutdownDelay' | 'usesCluster'> {
  readonly config?: string;
  readonly host?: string;
  readonly shutdownDelay?: number;
  readonly logLevel: string;
}

export async function serve(flags: ServeFlags): Promise<number> {
  const inPod = isInPod();
  const usesCluster = flags.kubeconfig !== undefined || (inPod && flags.state === undefined);
  if (flags.certSecret !== undefined && !(usesCluster && flags.service && flags.registration)) {
    throw new InputError('--cert-secret needs a cluster, --service and --registration');
  }
  keepHeapSmall();
  const config = await loadConfig(flags.config);
  const log = pino({ level: flags.logLevel, base: undefined, formatters: { level: (level) => ({ level }) } });
  const stopped = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  const host = flags.host ?? (inPod ? '::' : '127.0.0.1');
  const shutdownDelay = flags.shutdownDelay ?? (inPod ? 10_000 : 0);

  const webhook = await startWebhook({ ...flags, host, shutdownDelay, usesCluster }, config, log);
  if (!usesCluster && flags.state === undefined) process.stderr.write(sampleRequest(webhook.url, flags.certDir));
  await stopped;
  await webhook.stop();
  return 0;
}
