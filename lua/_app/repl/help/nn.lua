-- Help for nn, in the format of `torch.lua`. A class without a parameter list has it read from its
-- `__init`. `m` is a module.
return [=[
nn.Module -- The parent of all layers: forward, backward, parameters and type conversion.
nn.Criterion -- The parent of all losses: forward(input, target) and backward(input, target).
nn.Container() -- The parent of the modules that hold others.
nn.Sequential() -- Feeds the output of each module to the next.
nn.Concat -- Gives each module the same input, and joins their outputs along a dimension.
nn.DepthConcat -- Like Concat, but centres smaller outputs in zeros.
nn.Parallel -- Gives each module one slice of the input, and joins their outputs.
nn.ConcatTable -- Gives each module the same input, and returns a table of their outputs.
nn.ParallelTable -- Gives each module one entry of a table.
nn.MapTable -- Applies copies of one module, which share parameters, to each entry of a table.
nn.Decorator -- The parent of the modules that wrap another.
nn.Bottle -- Merges leading dimensions, so that a module can take input with more of them.
nn.DontCast -- Keeps a module in its own type when the network around it is converted.
nn.GPU -- Wraps a module that was assigned to a GPU.
nn.NaN -- Raises an error when a module produces a NaN.
nn.Profile -- Prints the time that a module takes.
nn.PrintSize -- Prints the sizes of what passes through.
nn.WeightNorm -- Learns the direction and the length of a module's weights separately.
nn.StochasticGradient -- Trains a module on a data set, one sample at a time.
nn.Linear -- A fully connected layer: weight * x + bias.
nn.LinearWeightNorm -- Linear, with the direction and length of its weights learnt separately.
nn.PartialLinear -- Linear, computing only a chosen set of its outputs.
nn.SparseLinear -- Linear, for inputs given as pairs of index and value.
nn.IndexLinear -- Linear, for sparse inputs given as keys and values.
nn.Bilinear -- For a pair {x, y}, each output is x * weight[k] * y + bias[k].
nn.Maxout -- The greatest of several linear functions, for each output.
nn.LookupTable -- An embedding: the rows of a learnt matrix at the given indices.
nn.Add -- Adds a learnt bias.
nn.Mul -- Multiplies by one learnt number.
nn.CAdd(sizes...) -- Adds a learnt tensor, repeated along its dimensions of size 1.
nn.CMul(sizes...) -- Multiplies by a learnt tensor, repeated along its dimensions of size 1.
nn.Cosine -- The cosine of the angle between the input and each learnt centre.
nn.Euclidean -- The distance from the input to each learnt centre.
nn.WeightedEuclidean -- Euclidean, with a learnt scale for each coordinate of each centre.
nn.Kmeans -- Assigns each sample to the nearest of k learnt centres.
nn.BatchNormalization -- Normalises each feature over the batch, then scales and shifts it.
nn.SpatialBatchNormalization -- BatchNormalization for each plane of a batch of images.
nn.VolumetricBatchNormalization -- BatchNormalization for each plane of a batch of volumes.
nn.LayerNormalization -- Normalises the features of each sample.
nn.Normalize -- Scales each sample to a p-norm of 1.
nn.Abs() -- The absolute value of each element.
nn.Exp() -- The exponential of each element.
nn.Log() -- The natural logarithm of each element.
nn.Sqrt([eps]) -- The square root of each element.
nn.Square() -- The square of each element.
nn.Power(p) -- Each element to the power p.
nn.AddConstant -- Adds a fixed number.
nn.MulConstant -- Multiplies by a fixed number.
nn.Clamp -- Limits each element to a range.
nn.Tanh() -- The hyperbolic tangent of each element.
nn.Sigmoid() -- 1 / (1 + exp(-x)).
nn.LogSigmoid() -- The logarithm of the sigmoid.
nn.HardTanh([least, most, inPlace]) -- Limits each element to a range, by default -1 to 1.
nn.HardShrink([lambda]) -- Zero within lambda of zero, and x elsewhere.
nn.SoftShrink([lambda]) -- Moves each element towards zero by at most lambda.
nn.TanhShrink() -- x - tanh(x).
nn.SoftPlus([beta]) -- log(1 + exp(beta * x)) / beta, a smooth ReLU.
nn.SoftSign() -- x / (1 + |x|).
nn.Threshold([threshold, value, inPlace]) -- x above the threshold, and value elsewhere.
nn.ReLU -- max(0, x).
nn.ReLU6([inPlace]) -- x limited to the range 0 to 6.
nn.LeakyReLU([slope, inPlace]) -- x above zero, and slope * x elsewhere.
nn.PReLU -- LeakyReLU with a learnt slope, shared or for each plane.
nn.RReLU -- LeakyReLU with slopes drawn at random in training.
nn.CReLU -- Joins the ReLU of x and of -x, doubling the features.
nn.ELU([alpha, inPlace]) -- x above zero, and alpha * (exp(x) - 1) elsewhere.
nn.GatedLinearUnit -- One half of the input times the sigmoid of the other half.
nn.SoftMax -- Turns scores into probabilities that sum to 1.
nn.SoftMin -- SoftMax of the negated scores.
nn.LogSoftMax -- The logarithm of SoftMax, computed stably; the input for ClassNLLCriterion.
nn.SpatialSoftMax -- SoftMax over the planes at each pixel.
nn.SpatialLogSoftMax -- LogSoftMax over the planes at each pixel.
nn.Dropout -- In training, zeroes each element with probability p and scales up the rest.
nn.SpatialDropout -- In training, zeroes whole planes of an image with probability p.
nn.VolumetricDropout -- In training, zeroes whole planes of a volume with probability p.
nn.WhiteNoise -- In training, adds Gaussian noise.
nn.L1Penalty -- Passes its input on, and adds the gradient of an L1 penalty on the way back.
nn.GradientReversal -- Passes its input on, and multiplies the gradient by -lambda.
nn.ZeroGrad -- Passes its input on, and returns a gradient of zero.
nn.Identity -- Passes its input on.
nn.Constant -- Gives a fixed value, whatever the input.
nn.Contiguous -- Makes its input contiguous.
nn.Copy -- Copies its input, perhaps into another type.
nn.Convert -- Changes the order of dimensions, as from 'bchw' to 'bf', and the type.
nn.Reshape(sizes..., [batchMode]) -- Gives each sample new sizes, copying if need be.
nn.View(sizes...) -- Gives each sample new sizes, without copying. One of them may be -1.
nn.Collapse -- Flattens each sample into a vector.
nn.Squeeze -- Removes dimensions of size 1.
nn.Unsqueeze -- Inserts a dimension of size 1.
nn.Transpose({dim1, dim2}, ...) -- Swaps pairs of dimensions, in turn.
nn.Replicate -- Repeats the input along a new dimension, without copying.
nn.Narrow -- A range of slices of one dimension.
nn.Select -- One slice of one dimension.
nn.Index -- For {x, indices}, the slices of x at those indices.
nn.MaskedSelect -- For {x, mask}, the elements of x where the mask is 1.
nn.OneHot -- Turns each index into a vector with a single 1.
nn.Padding -- Adds slices to one dimension: after it, or before it if pad is negative.
nn.PixelShuffle -- Rearranges planes into an image that is larger by a factor.
nn.Max -- The maximum along a dimension.
nn.Min -- The minimum along a dimension.
nn.Mean -- The mean along a dimension.
nn.Sum -- The sum along a dimension.
nn.CAddTable -- The sum of the tensors in a table.
nn.CSubTable -- For {x, y}, x - y.
nn.CMulTable -- The element-wise product of the tensors in a table.
nn.CDivTable -- For {x, y}, x / y element by element.
nn.CMaxTable -- The element-wise maximum of the tensors in a table.
nn.CMinTable -- The element-wise minimum of the tensors in a table.
nn.CAddTensorTable -- For {x, {a, b, ...}}, the table {x + a, x + b, ...}.
nn.JoinTable -- Joins the tensors in a table along a dimension.
nn.SplitTable -- A table of the slices of a dimension.
nn.SelectTable -- One entry of a table.
nn.NarrowTable -- A range of the entries of a table.
nn.FlattenTable -- A flat table of the tensors in nested tables.
nn.ZipTable -- Turns {{a, b}, {c, d}} into {{a, c}, {b, d}}.
nn.ZipTableOneToMany -- Turns {x, {a, b}} into {{x, a}, {x, b}}.
nn.MixtureTable -- For {gates, experts}, the sum of the experts weighted by the gates.
nn.CriterionTable -- A criterion as a module that takes {input, target}.
nn.DotProduct -- For {x, y}, the dot product of each pair of rows.
nn.CosineDistance -- For {x, y}, the cosine of the angle between each pair of rows.
nn.PairwiseDistance -- For {x, y}, the p-norm of the difference of each pair of rows.
nn.MM -- For {a, b}, the product of two matrices or of two batches of them.
nn.MV -- For {a, v}, the product of a matrix and a vector, or of batches of them.
nn.TemporalConvolution -- A convolution along a sequence of frames.
nn.TemporalRowConvolution -- A convolution along a sequence, for each feature on its own.
nn.TemporalMaxPooling -- The maximum over each window of frames.
nn.TemporalDynamicKMaxPooling -- Keeps the k greatest values of each feature, in their order.
nn.TemporalSubSampling(frameSize, kW, [dW]) -- Sums windows of frames, with a learnt scale and bias.
nn.FeatureLPPooling -- The p-norm over windows of neighbouring features.
nn.SpatialConvolution(nInputPlane, nOutputPlane, kW, kH, [dW, dH, padW, padH]) -- A 2-D
   convolution over planes x height x width, or a batch of those. k is the kernel's size and d its
   step.
nn.SpatialConvolutionMM(nInputPlane, nOutputPlane, kW, kH, [dW, dH, padW, padH]) --
   SpatialConvolution with its weights kept as a matrix.
nn.SpatialDilatedConvolution(nInputPlane, nOutputPlane, kW, kH, [dW, dH, padW, padH, dilationW,
   dilationH]) -- A 2-D convolution with gaps between the kernel's taps.
nn.SpatialFullConvolution(nInputPlane, nOutputPlane, kW, kH, [dW, dH, padW, padH, adjW, adjH]) --
   A transposed 2-D convolution, which enlarges an image.
nn.SpatialDepthWiseConvolution(nInputPlane, nOutputPlane, kW, kH, [dW, dH, padW, padH]) -- Applies
   nOutputPlane kernels to each input plane on its own.
nn.SpatialConvolutionLocal(nInputPlane, nOutputPlane, iW, iH, kW, kH, [dW, dH, padW, padH]) -- Like
   a convolution, but with other weights at each position.
nn.SpatialConvolutionMap(connections, kW, kH, [dW, dH]) -- A 2-D convolution between the pairs of
   planes that a table from nn.tables lists.
nn.SpatialFullConvolutionMap(connections, kW, kH, [dW, dH]) -- A transposed SpatialConvolutionMap.
nn.SpatialMaxPooling(kW, kH, [dW, dH, padW, padH]) -- The maximum over each window.
nn.SpatialDilatedMaxPooling(kW, kH, [dW, dH, padW, padH, dilationW, dilationH]) -- The maximum over
   each window, with gaps between its taps.
nn.SpatialAveragePooling(kW, kH, [dW, dH, padW, padH]) -- The mean over each window.
nn.SpatialLPPooling(nInputPlane, p, kW, kH, [dW, dH]) -- The p-norm over each window.
nn.SpatialAdaptiveMaxPooling -- Max pooling to a fixed output size.
nn.SpatialAdaptiveAveragePooling -- Average pooling to a fixed output size.
nn.SpatialFractionalMaxPooling(kW, kH, width, height) -- Max pooling over randomly placed windows,
   to a size given in pixels or as ratios below 1.
nn.SpatialMaxUnpooling -- Puts values back where a max pooling module found its maxima.
nn.SpatialSubSampling(nInputPlane, kW, kH, [dW, dH]) -- Sums each window, with a learnt scale and
   bias for each plane.
nn.SpatialUpSamplingNearest -- Enlarges an image by repeating pixels.
nn.SpatialUpSamplingBilinear -- Enlarges an image smoothly, by a factor or to {oheight=, owidth=}.
nn.UpSampling -- Enlarges an image or a volume, in 'nearest' or 'linear' mode.
nn.SpatialZeroPadding(left, [right, top, bottom]) -- Borders an image with zeros; negative widths
   crop it.
nn.SpatialReflectionPadding(left, [right, top, bottom]) -- Borders an image with its mirror image.
nn.SpatialReplicationPadding(left, [right, top, bottom]) -- Borders an image with its edge pixels.
nn.SpatialCrossMapLRN -- Divides each value by a power of the energy in neighbouring planes.
nn.SpatialSubtractiveNormalization -- Subtracts the weighted mean of each neighbourhood.
nn.SpatialDivisiveNormalization -- Divides by the weighted deviation of each neighbourhood.
nn.SpatialContrastiveNormalization -- Subtractive and then divisive normalisation.
nn.VolumetricConvolution(nInputPlane, nOutputPlane, kT, kW, kH, [dT, dW, dH, padT, padW, padH]) --
   A 3-D convolution over planes x time x height x width, or a batch of those.
nn.VolumetricDilatedConvolution(nInputPlane, nOutputPlane, kT, kW, kH, [dT, dW, dH, padT, padW,
   padH, dilationT, dilationW, dilationH]) -- A 3-D convolution with gaps between the kernel's taps.
nn.VolumetricFullConvolution(nInputPlane, nOutputPlane, kT, kW, kH, [dT, dW, dH, padT, padW, padH,
   adjT, adjW, adjH]) -- A transposed 3-D convolution, which enlarges a volume.
nn.VolumetricMaxPooling(kT, kW, kH, [dT, dW, dH, padT, padW, padH]) -- The maximum over each 3-D
   window.
nn.VolumetricDilatedMaxPooling(kT, kW, kH, [dT, dW, dH, padT, padW, padH, dilationT, dilationW,
   dilationH]) -- The maximum over each 3-D window, with gaps between its taps.
nn.VolumetricAveragePooling(kT, kW, kH, [dT, dW, dH]) -- The mean over each 3-D window.
nn.VolumetricFractionalMaxPooling(kT, kW, kH, time, width, height) -- Max pooling over randomly
   placed 3-D windows, to a size given in elements or as ratios below 1.
nn.VolumetricMaxUnpooling -- Puts values back where a 3-D max pooling module found its maxima.
nn.VolumetricReplicationPadding(left, [right, top, bottom, front, back]) -- Borders a volume with
   its edge values.
nn.AbsCriterion -- The mean absolute difference between input and target.
nn.MSECriterion -- The mean squared difference between input and target.
nn.WeightedMSECriterion -- MSECriterion against a target that is first multiplied by weights.
nn.SpatialAutoCropMSECriterion -- MSECriterion after cropping both images to the same size.
nn.SmoothL1Criterion -- The Huber loss: squared for differences below 1, and absolute above.
nn.L1Cost -- The sum of the absolute values of the input.
nn.BCECriterion -- The cross-entropy between probabilities and binary targets.
nn.ClassNLLCriterion -- The negative log-probability of the target class. Classes count from 1.
nn.SpatialClassNLLCriterion -- ClassNLLCriterion at each pixel.
nn.CrossEntropyCriterion -- LogSoftMax followed by ClassNLLCriterion, for raw scores.
nn.ClassSimplexCriterion -- The squared distance to the target class's corner of a simplex.
nn.DistKLDivCriterion -- The Kullback-Leibler divergence, for an input of log-probabilities.
nn.MarginCriterion -- The hinge loss, for targets of 1 and -1.
nn.SoftMarginCriterion -- The logistic loss, for targets of 1 and -1.
nn.MultiMarginCriterion -- The hinge loss between the target class and each other class.
nn.MultiLabelMarginCriterion -- The hinge loss for samples with several target classes.
nn.MultiLabelSoftMarginCriterion -- Sigmoid followed by BCECriterion, for several labels.
nn.MarginRankingCriterion -- For {a, b}, a hinge loss that ranks a first if the target is 1.
nn.HingeEmbeddingCriterion -- Shrinks distances with target 1, and widens those with -1 to a margin.
nn.L1HingeEmbeddingCriterion -- HingeEmbeddingCriterion on the L1 distance of a pair.
nn.CosineEmbeddingCriterion -- Aligns pairs with target 1, and turns apart those with -1.
nn.DistanceRatioCriterion -- For {near, far} distances, a softmax loss that favours the first.
nn.MultiCriterion -- A weighted sum of criteria on the same input and target.
nn.ParallelCriterion -- A weighted sum of criteria, each with its own input and target.
nn.ModuleCriterion -- A criterion whose input and target first pass through modules.
m:forward(input) -- Computes the output, and keeps it in m.output until the next call.
m:backward(input, gradOutput, [scale]) -- After forward: returns the gradient for the input, and
   adds to the gradients of the parameters.
m:updateOutput(input) -- What a layer defines to compute its output. Call forward instead.
m:updateGradInput(input, gradOutput) -- The part of backward that gives the input's gradient.
m:accGradParameters(input, gradOutput, [scale]) -- The part of backward that adds to the gradients
   of the parameters.
m:zeroGradParameters() -- Sets the gradients of the parameters to zero.
m:updateParameters(rate) -- Subtracts rate times its gradient from each parameter.
m:parameters() -- A table of the parameters, and a table of their gradients.
m:getParameters() -- Moves all parameters into one vector and their gradients into another, and
   returns both. Call it once.
m:training() -- Switches layers such as Dropout to their behaviour for training.
m:evaluate() -- Switches layers such as Dropout to their behaviour for testing.
m:clone([names...]) -- A deep copy that shares the named fields, such as 'weight', with m.
m:share(other, names...) -- Makes the named fields use the memory of those of another module.
m:type([name]) -- Converts every tensor in m to a class, such as 'torch.FloatTensor'.
m:float() -- Converts every tensor in m to a FloatTensor.
m:double() -- Converts every tensor in m to a DoubleTensor.
m:reset([deviation]) -- Draws new initial parameters.
m:clearState() -- Drops outputs and buffers, as before saving.
m:apply(f) -- Calls f on m and on every module inside it.
m:replace(f) -- Replaces every module by what f returns for it.
m:findModules(name) -- The modules of a class inside m, and the containers that hold them.
m:listModules() -- A flat table of m and every module inside it.
]=]
