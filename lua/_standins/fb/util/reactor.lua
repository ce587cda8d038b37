return require('_standins._unsupported').module('fb.util.reactor')
