"""UDPipe 1 with its default parser, which reads the UPOS tags of `with_udpipe`'s tagger."""

from functools import partial

from ufal.udpipe import Pipeline, Trainer

from benchmarks.peers import with_udpipe

train_model = partial(with_udpipe.train_model, parser=Trainer.DEFAULT)
tag_file = partial(with_udpipe.tag_file, parser=Pipeline.DEFAULT)
